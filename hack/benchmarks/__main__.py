import argparse
from importlib import import_module

PARTS = {
    "commands": "qex status, list and why against kubectl, with 10,000 jobs (4 minutes)",
    "run": "qex run against qex list and task-spooler, and the idle local cluster (3 minutes)",
    "page": "the first paint of qex ui against qex list, with 10,000 jobs (2 minutes; needs Chromium)",
    "planner": "one pass of the planner (6 minutes)",
    "simulation": "a synthetic build day under each policy",
    "replay": "qex simulate against release 0.2.0, on a seeded trace or on $QEX_BENCH_TRACE (2 minutes; 20 for KTH)",
    "speed": "qex against plain Jobs (10 minutes)",
    "starts": "cold and warm starts on a real kubelet and Docker engine (4 minutes; needs root)",
    "isolation": "a small job beside another namespace's trouble (3 minutes)",
    "burst": "5,000 jobs at once are told why they wait (1 minute)",
    "autoscaling": "estimates and a burst of 200 jobs, beside each stand-in autoscaler (6 minutes)",
    "failover": "a standby takes over (2 minutes)",
    "scale": "50,000 queued jobs, 500 nodes and 15,000 other Pods (3 minutes)",
    "woken": "the next Pod while an ending has woken 3,000 of 10,000 queued jobs (4 minutes)",
    "stages": "the writes for a job in two stages of 40, against two of 4 (1 minute)",
    "pools": "a job's cost beside 300 idle Pools and beside 30 (2 minutes)",
    "endurance": "an idle operator, then 20,000 jobs (8 minutes)",
}

parser = argparse.ArgumentParser(
    prog="hack/bench",
    description="Prints the tables of docs/performance.md and docs/simulation.md. Use an otherwise idle Linux machine.",
    epilog="\n".join(f"  {name:12}{summary}" for name, summary in PARTS.items()),
    formatter_class=argparse.RawDescriptionHelpFormatter,
)
parser.add_argument("parts", nargs="*", metavar="PART", help="default: all")
chosen = parser.parse_args().parts or list(PARTS)
if unknown := set(chosen) - PARTS.keys():
    parser.error(f"no part is called {min(unknown)}; choose from {', '.join(PARTS)}")
for name in chosen:
    print(f"## {name}\n", flush=True)
    import_module(f"benchmarks.{name}").main()
