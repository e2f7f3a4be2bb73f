import sys

import pytest

from qex.local.daemon import Daemon, free_ports, port_is_free

LINGERS = """
import ctypes, signal, socket, sys, threading, time
signal.signal(signal.SIGTERM, lambda *_: ctypes.CDLL(None).pthread_exit(None))
threading.Thread(target=time.sleep, args=[60]).start()
server = socket.create_server(("127.0.0.1", int(sys.argv[1])))
print("listening", flush=True)
time.sleep(60)
"""


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux shows such a process as a zombie")
def test_a_stop_frees_the_port_of_a_program_whose_first_thread_ends_before_the_others(tmp_path):
    (port,) = free_ports(1)
    daemon = Daemon(tmp_path, "server")
    daemon.start([sys.executable, "-c", LINGERS, str(port)])
    try:
        daemon.wait_until(lambda: "listening" in daemon.log.read_text())
        Daemon(tmp_path, "server").stop(grace=0.5)  # as a later process would, which cannot wait for a child
        assert port_is_free(port)
    finally:
        daemon.stop(grace=0)
