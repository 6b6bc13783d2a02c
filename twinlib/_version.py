"""The version, which the package's build reads too."""

__version__ = "0.3.0"
