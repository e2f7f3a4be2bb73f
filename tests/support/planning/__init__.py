"""The planner with no cluster: builders, and a simulated world that carries out each Plan."""
