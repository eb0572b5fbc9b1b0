import sys

import pytest

from grainsort.errors import ToolError
from grainsort.tools import run_tool


def test_a_tool_that_never_ends_is_stopped(tmp_path):
    forever = [sys.executable, "-c", "import threading; threading.Event().wait()"]
    with pytest.raises(ToolError, match=r"the router had not ended after 0\.1 s"):
        run_tool(forever, tmp_path, "the router", 0.1)
