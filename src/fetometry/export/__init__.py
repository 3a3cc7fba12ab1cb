"""Results in; overlays, tables, reports and DICOM out."""
