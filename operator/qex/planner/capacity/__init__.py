"""How large a job is, and whether there is room for it: budgets, machines, slots, quotas and locks."""
