"""The operator: watches feed a snapshot, one loop plans it, and what was decided is carried out."""
