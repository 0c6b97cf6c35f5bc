"""A thin layer in front of an emulator: it supplies the calls that are missing, and records them all.

    shim.sagemaker.next_update("ranker", fails=True)      # it rolls back
    shim.eks.next_update("prod/general", running=True)    # until shim.eks.finish("prod/general")
    shim.deny("lambda:List*")
    shim.calls, shim.records(), shim.events()

Each module in `services` has one `Service`, which is reached as `shim.<module>`.
"""

from testkit.shim.server import Shim

__all__ = ["Shim"]
