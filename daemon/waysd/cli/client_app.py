from waysd.cli.app import app

__all__ = ["app"]
