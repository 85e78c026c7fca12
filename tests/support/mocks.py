"""The stand-ins in mocks/, which the build compiles beside the program."""

import os
from pathlib import Path

from harness import PROGRAM, ROOT


def library(name):
    paths = [build / "tests" / f"libmock_{name}.so" for build in (PROGRAM.parent, ROOT / "build")]
    return next(path for path in paths if path.exists())


def preloaded(name):
    return {"LD_PRELOAD": f"{os.environ.get('LD_PRELOAD', '')} {library(name)}"}


def file_calls(log=None):
    """The environment for mocks/file_calls.c."""
    return {**preloaded("file_calls"), "FILE_CALLS_LOG": log}


def long_calls():
    """The environment for mocks/long_calls.c."""
    return preloaded("long_calls")


def machine(**settings):
    """The environment for mocks/machine.c."""
    return {**preloaded("machine"), **settings}


def card(folder, kind, **settings):
    """The environment for mocks/card.c, on PoCL's device. With `kind` None that stays a CPU."""
    return {**gpus(folder), **preloaded("card"), "MOCK_CARD": kind, "POCL_WORK_GROUP_METHOD": kind and "loops", **settings}


def gpus(folder, *descriptions):
    """The environment in which the machine has only the GPUs of mocks/opencl_driver.c, and its CPU."""
    vendors = folder / "vendors"
    vendors.mkdir(exist_ok=True)
    (vendors / "mock.icd").write_text(f"{library('opencl_driver')}\n")
    for driver in Path(os.environ.get("OCL_ICD_VENDORS", "/etc/OpenCL/vendors")).glob("*pocl*.icd"):
        (vendors / driver.name).write_text(driver.read_text())
    return {"OCL_ICD_VENDORS": f"{vendors}/", "OCL_ICD_FILENAMES": None, "MOCK_GPUS": ";".join(descriptions)}
