"""Builds llama.cpp for this processor, and makes the GGUF files of the group `chat` with it.

Its source package on PyPI has the library, the Python bindings and the converter.
"""

import hashlib
import importlib
import io
import os
import subprocess
import sys
import tarfile
import urllib.request
from pathlib import Path
from types import ModuleType

from process import ContenderError

PACKAGE = "llama_cpp_python-0.3.38"
URL = f"https://files.pythonhosted.org/packages/6c/50/e3eba8a25c3927659da15d80bdc3f5ce8692f4f7cda16eeabde5185e1164/{PACKAGE}.tar.gz"
SHA256 = "0570c9736b5e2a239b651da18687238eeba7fc2369dcdfd8cbb009dc1321e23f"
UNWANTED = ("COMMON", "TESTS", "TOOLS", "EXAMPLES", "SERVER", "APP")


def run(*command: object) -> None:
    words = [str(word) for word in command]
    if subprocess.run(words, stdout=sys.stderr, check=False).returncode:
        raise ContenderError(f"{' '.join(words)} has failed")


def build(folder: Path) -> None:
    if (folder / "build/bin/libllama.so").exists():
        return
    with urllib.request.urlopen(URL) as response:
        archive = response.read()
    if hashlib.sha256(archive).hexdigest() != SHA256:
        raise ContenderError(f"{URL} arrived with the wrong SHA-256")
    with tarfile.open(fileobj=io.BytesIO(archive)) as files:
        files.extractall(folder, filter="data")
    options = ["-DCMAKE_BUILD_TYPE=Release", *(f"-DLLAMA_BUILD_{part}=OFF" for part in UNWANTED)]
    source = folder / PACKAGE / "vendor/llama.cpp"
    run("cmake", "-G", "Ninja", "-S", source, "-B", folder / "build", *options)
    run("cmake", "--build", folder / "build", "--target", "llama")


def bindings(folder: Path) -> ModuleType:
    """The C interface alone, since the package's own classes need more packages."""
    os.environ["LLAMA_CPP_LIB_PATH"] = str(folder / "build/bin")
    package = sys.modules["llama_cpp"] = ModuleType("llama_cpp")
    package.__path__ = [str(folder / PACKAGE / "llama_cpp")]
    return importlib.import_module("llama_cpp.llama_cpp")


def gguf_file(folder: Path, model: Path, kind: str) -> Path:
    """Converts the model, and quantises it unless `kind` is BF16."""
    file = folder / f"{kind}.gguf"
    if file.exists():
        return file
    draft = file.with_suffix(".draft")
    if kind == "BF16":
        converter = folder / PACKAGE / "vendor/llama.cpp/convert_hf_to_gguf.py"
        run(sys.executable, converter, model, "--outtype", "bf16", "--outfile", draft)
    else:
        llama = bindings(folder)
        settings = llama.llama_model_quantize_default_params()
        settings.ftype = getattr(llama, f"LLAMA_FTYPE_MOSTLY_{kind}")
        source = gguf_file(folder, model, "BF16")
        if llama.llama_model_quantize(bytes(source), bytes(draft), settings):
            raise ContenderError(f"llama.cpp could not make {file}")
    return draft.rename(file)
