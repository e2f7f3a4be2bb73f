from support.pools import app, gate, github, operator, pools

__all__ = ["app", "gate", "github", "operator", "pools"]
