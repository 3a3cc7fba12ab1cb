"""The published formulas and charts. Programs compare the ids; the citations are for people."""

from collections.abc import Iterable

from fetometry.reasons import Worded


class Formula(Worded):
    HADLOCK_AGE = "hadlock-1984-age", "Hadlock 1984"
    INTERGROWTH_AGE = "intergrowth-2016-age", "INTERGROWTH-21st 2016"
    INTERGROWTH_CRL_AGE = "intergrowth-2014-crl-age", "INTERGROWTH-21st 2014"
    ROBINSON_AGE = "robinson-1975-age", "Robinson 1975, original"
    ROBINSON_CORRECTED_AGE = "robinson-1975-corrected-age", "Robinson 1975, corrected"
    HADLOCK_CRL_AGE = "hadlock-1992-age", "Hadlock 1992"
    HADLOCK_WEIGHT = "hadlock-1985-weight", "Hadlock 1985"
    HADLOCK_SIZE = "hadlock-1984-size", "Hadlock 1984"
    INTERGROWTH_SIZE = "intergrowth-2014-size", "INTERGROWTH-21st 2014"
    INTERGROWTH_CRL_SIZE = "intergrowth-2014-crl-size", "INTERGROWTH-21st 2014 CRL"
    HADLOCK_WEIGHT_CHART = "hadlock-1991-weight-chart", "Hadlock 1991, log-normal"
    INTERGROWTH_WEIGHT_CHART = "intergrowth-2020-weight-chart", "INTERGROWTH-21st 2020"
    INTERGROWTH_2017_WEIGHT_CHART = "intergrowth-2017-weight-chart", "INTERGROWTH-21st 2017"
    WHO_CHART = "who-2017-chart", "WHO 2017"
    FMF_WEIGHT_CHART = "fmf-2018-weight-chart", "Fetal Medicine Foundation 2018"
    OWN_CHART = "own-chart", "A department's own"

    @property
    def citation(self) -> str:
        return self.template

    def cited_with(self, inputs: Iterable[str]) -> str:
        return f"{self.citation} ({', '.join(inputs)})"
