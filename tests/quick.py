"""`scripts/test quick`: a test is skipped as soon as it asks for something slow, so none needs a mark.

Slow are another process, a pretrained network, and the public data.
"""

import multiprocessing.process
import sys

from tests import support


def _watch(event, arguments):
    if event == "os.fork" or (event == "subprocess.Popen" and _is_ours(str(arguments[0]))):
        support.slow("another process")
    if event == "import" and arguments[0] in ("keras", "tensorflow", "torch"):
        support.slow("a training framework")


def _is_ours(executable):
    """Libraries run programs too, such as `uname`. Outside programs come through `support.program`."""
    return executable == sys.executable or executable.startswith(str(support.ROOT))


def pytest_configure(config):
    if config.getoption("numprocesses"):
        return  # This process runs no test, and has to start those that do.
    from huntaway_trainer.networks import backbones

    support.QUICK = True
    backbones.prepare = lambda *_, **__: support.slow("a pretrained network")
    multiprocessing.process.BaseProcess.start = lambda _: support.slow("another process")
    sys.addaudithook(_watch)
