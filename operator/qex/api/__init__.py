"""The five kinds as pydantic models: the one source of the CRDs and of the reference."""
