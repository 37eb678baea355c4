"""The notice that goes with all affect output. It stands alone so that `--help` loads nothing heavy."""

RESEARCH_ONLY = (
    "For research only: the EU AI Act prohibits inferring emotions in schools and universities "
    "(Article 5(1)(f)), but exempts systems built and used solely for scientific research."
)
