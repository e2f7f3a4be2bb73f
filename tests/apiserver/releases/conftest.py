from support.releases import releases, server

__all__ = ["releases", "server"]
