"""A seeded workload under seeded faults, on a real kubelet and Docker engine, and the checker of what happened."""
