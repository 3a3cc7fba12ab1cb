"""Why a picture has no measurement. Programs compare the codes; the sentences may be reworded."""

from enum import StrEnum
from typing import Self


class Worded(StrEnum):
    """A stable code, with the sentence that explains it to a person."""

    template: str

    def __new__(cls, code: str, template: str = "") -> Self:
        member = str.__new__(cls, code)
        member._value_ = code
        member.template = template
        return member

    def sentence(self, **details: object) -> str:
        return self.template.format(**details)


class Reason(Worded):
    # The picture was read, and declined.
    NO_ULTRASOUND = (
        "no-ultrasound",
        "This is no ultrasound picture; it looks blank, or like noise, text or a drawing.",
    )
    OTHER_VIEW = (
        "other-view",
        "This is another view; only a head, abdomen or femur plane can be measured.",
    )
    GIVEN_AS_OTHER = (
        "given-as-other",
        "The view was given as 'other', which has no automatic measurement.",
    )
    UNCERTAIN_VIEW = (
        "uncertain-view",
        "The view is uncertain; if it is a standard {view} plane, say so in review.",
    )
    OTHER_PLANE = (
        "other-plane",
        "This looks like the {found} plane, but was given as the {stated}; "
        "leave --view out, or place the calipers in review.",
    )
    SAGITTAL = (
        "sagittal",
        "A sagittal view has no automatic measurement; place crown-rump calipers in review.",
    )
    OFF_PLANE = (
        "off-plane",
        "This looks like a trans-cerebellar or other non-biometry head plane; "
        "use the trans-thalamic one.",
    )
    COLOUR_FLOW = (
        "colour-flow",
        "Colour flow covers the structure; switch colour Doppler off and freeze again.",
    )
    FALSE_COLOURS = (
        "false-colours",
        "The colours are false, as when YBR is taken for RGB; export it again from the original.",
    )
    OUT_OF_PICTURE = (
        "out-of-picture",
        "Too much of the {structure} is out of the picture; zoom out or centre it.",
    )
    OFF_CENTRE = (
        "off-centre",
        "The {structure} lies at the side, as if seen in passing; centre it and freeze again.",
    )
    TOO_SMALL = (
        "too-small",
        "The {structure} is under {pixels} pixels across; zoom in, or export at full size.",
    )
    NO_OUTLINE = (
        "no-outline",
        "No closed outline was found; freeze a frame that shows the whole section.",
    )
    TWO_STRUCTURES = (
        "two-structures",
        "There are two structures in the picture; crop it, or export each on its own.",
    )
    BAD_FIT = (
        "bad-fit",
        "The outline fits an ellipse badly; freeze a true cross-section with a clear border.",
    )
    UNCLEAR_BORDER = (
        "unclear-border",
        "The border of the {structure} is too unclear; try another angle, or more gain and zoom.",
    )
    NO_BONE = (
        "no-bone",
        "No bone with two clear ends was found; show the whole shaft, square to the beam.",
    )
    TWO_BONES = (
        "two-bones",
        "More than one bright line could be the femur; "
        "show one thigh, with both ends of the bone clear.",
    )
    MASK_NO_BONE = (
        "mask-no-bone",
        "The mask is not one long bone; check the outline, or train on more images.",
    )
    IMPOSSIBLE_SIZE = (
        "impossible-size",
        "{measure} would be {value:.0f} mm, an impossible size for a fetus "
        "({low} to {high} mm); check the scale.",
    )
    FEW_FRAMES = (
        "few-frames",
        "Too few frames show a standard {view} plane; export that frame as a still.",
    )

    # A reviewer has been over it.
    REJECTED = "rejected", "Rejected in review."
    NOTHING_TO_MEASURE = "nothing-to-measure", "Reviewed: nothing to measure."
    DECISION_UNREADABLE = (
        "decision-unreadable",
        "A reviewer's decision on this image cannot be read; review it again.",
    )

    # The file was not read.
    CANNOT_OPEN = "cannot-open", "The file cannot be opened ({cause}); check the path."
    UNKNOWN_FORMAT = (
        "unknown-format",
        "This is no PNG, JPEG, TIFF, BMP, WebP, GIF, AVIF, DICOM, MP4 or AVI file; convert it.",
    )
    HEIC = "heic", "A HEIC picture cannot be read; export it as JPEG or PNG."
    ZIP_LOCKED = (
        "zip-locked",
        "The ZIP has a password, or a compression other than Deflate; unpack it first.",
    )
    ZIP_LIMIT = "zip-limit", "The ZIP holds {excess}; unpack it first, if you trust it."
    NOT_AN_IMAGE = "not-an-image", "The content is not an image or a video; export it again."
    NO_IMAGE = "no-image", "This DICOM file holds no image; name the exam's images."
    DAMAGED = "damaged", "The file is damaged or cut off; export it again."
    COMPRESSION = (
        "compression",
        "'{syntax}' cannot be decoded; export it uncompressed or as JPEG.",
    )
    NO_VIDEO = (
        "no-video",
        "This OpenCV has no FFmpeg, so it cannot read video; export the loop as DICOM.",
    )
    TOO_LARGE = "too-large", "The image is over 64 megapixels; shrink it."
    INFLATES_TOO_FAR = (
        "inflates-too-far",
        "The deflated file holds over 2 GB; export a shorter loop, or leave it uncompressed.",
    )
    NOT_NUMBERS = (
        "not-numbers",
        "The pixels are not all finite numbers; replace NaN and infinity.",
    )
    CRASHED = (
        "crashed",
        "The program died while it read this file; it may be damaged, or memory ran out.",
    )
    BUG = (
        "bug",
        "A bug in fetometry ({error}) stopped this, and the file may be sound; "
        "please report it, with what --verbose prints.",
    )
