# PyInstaller's description of dist/groupwork/. bundle/build runs it.
from pathlib import Path

from PyInstaller.utils.hooks import collect_data_files, copy_metadata

SOURCE = Path(SPECPATH).parent / "src"
FILES = [
    path.relative_to(SOURCE)
    for path in (SOURCE / "groupwork").rglob("*")
    if path.is_file() and "__pycache__" not in path.parts
]
# Commands, methods and the extras' libraries are imported by name, which PyInstaller cannot follow.
OWN_MODULES = [".".join(path.with_suffix("").parts).removesuffix(".__init__") for path in FILES if path.suffix == ".py"]
SPEECH = [
    "ctranslate2",
    "ctranslate2.specs",
    "huggingface_hub",
    "imageio_ffmpeg",
    "kaldi_native_fbank",
    "onnxruntime",
    "py3langid",
    "tokenizers",
]
LEFT_OUT = [
    # Only researchers' commands need these: contrast, sequences, and reading EmbracePlus and Parquet files.
    "duckdb",
    "statsmodels",
    "pandas",
    "fastavro",
    # Optional parts of libraries, which groupwork never calls.
    "hf_xet",
    "PIL._avif",
    "PIL.AvifImagePlugin",
    "lxml.objectify",
    "setuptools",
    "tkinter",
]
# ONNX Runtime's Python module holds the whole runtime. This second copy is for programs in C.
UNUSED_LIBRARIES = ("libonnxruntime.", "onnxruntime.dll")
# Libraries' examples and toolbar icons.
UNUSED_DATA = ("mpl-data/sample_data", "mpl-data/images", "sklearn/datasets/")

analysis = Analysis(
    ["entry.py"],
    pathex=[str(SOURCE)],
    hiddenimports=[*(name for name in OWN_MODULES if name != "groupwork.__main__"), *SPEECH],
    datas=[
        *((str(SOURCE / path), str(path.parent)) for path in FILES),
        *copy_metadata("groupwork", recursive=True),  # The version, and each library's licence.
        *collect_data_files("py3langid"),
    ],
    excludes=LEFT_OUT,
    hooksconfig={"matplotlib": {"backends": ["Agg", "SVG", "PDF"]}},
)
binaries = [entry for entry in analysis.binaries if not Path(entry[0]).name.startswith(UNUSED_LIBRARIES)]
data = [entry for entry in analysis.datas if not any(part in Path(entry[0]).as_posix() for part in UNUSED_DATA)]
program = EXE(PYZ(analysis.pure), analysis.scripts, exclude_binaries=True, name="groupwork", upx=False)
COLLECT(program, binaries, data, name="groupwork", upx=False)
