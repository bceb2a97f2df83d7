"""The package version, which saved policies record and the build backend reads."""

__version__ = "0.1.0"
