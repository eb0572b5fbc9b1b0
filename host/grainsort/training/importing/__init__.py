"""Dense networks that were trained elsewhere, as models. ONNX files are read by `onnx_file`."""

from grainsort.training.importing.importer import Imported, import_source
from grainsort.training.importing.pipelines import from_sklearn

__all__ = ["Imported", "from_sklearn", "import_source"]
