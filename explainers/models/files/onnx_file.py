"""Reading an ONNX file, and running it within limits."""

import sys
import threading
from collections.abc import Iterator, Mapping
from functools import cache, cached_property
from pathlib import Path
from typing import Any

from explainers.core import limits
from explainers.core.errors import ModelError
from explainers.data.files.packing import check_unpacked

_DOMAINS = {"", "ai.onnx", "ai.onnx.ml", "com.microsoft"}
# These name a file in an attribute.
_OPENS_FILES = {"EPContext", "Snpe"}
_CLASS_LISTS = ("classlabels_strings", "classlabels_int64s", "classlabels_ints")
_CATEGORY_LISTS = ("cats_strings", "keys_strings")
_RESHAPING = {"Cast", "Identity", "Reshape", "ZipMap"}
_ONLY_FATAL = 4


class Graph:
    """`classes` and `categories` are those that its nodes list, if any do."""

    def __init__(self, name: str, content: bytes, folder: Path | None = None) -> None:
        """Weights in other files are read only from `folder`, which an upload does not have."""
        import onnx

        self.name = name
        try:
            model = onnx.load_model_from_string(content)
            if folder is not None:
                onnx.load_external_data_for_model(model, str(folder))
        except Exception as error:
            raise ModelError(f"{name} cannot be read as ONNX: {error}") from error
        if not model.graph.node:
            raise ModelError(f"{name} cannot be read as ONNX: it holds no graph.")
        check_unpacked(name, model.ByteSize(), failure=ModelError)
        self.classes: list[Any] = []
        self.categories: list[list[Any]] = []
        for part in _messages(model):
            self._check(part)
            if (
                isinstance(part, onnx.AttributeProto)
                and part.name in _CLASS_LISTS + _CATEGORY_LISTS
            ):
                listed = [*(text.decode(errors="replace") for text in part.strings), *part.ints]
                self.classes = listed if part.name in _CLASS_LISTS else self.classes
                self.categories += [listed] if part.name in _CATEGORY_LISTS else []
        for node in model.graph.node:
            if node.op_type == "StringNormalizer" and sys.platform == "linux":
                _use_builtin_locale(node)
        self.is_regressor = _is_regressor(model.graph)
        self.has_raw_svm_scores = _has_raw_svm_scores(model.graph)
        self._content = model.SerializeToString()

    def _check(self, part: Any) -> None:
        kind = type(part).__name__
        if (kind == "TensorProto" and (part.external_data or part.data_location)) or (
            kind == "NodeProto" and part.op_type in _OPENS_FILES
        ):
            raise ModelError(
                f"{self.name} refers to other files, which an upload may not. Save it as one "
                "file, without external data."
            )
        if kind == "NodeProto" and part.domain not in _DOMAINS:
            raise ModelError(f"{self.name} needs operators of {part.domain}, which ONNX lacks.")

    def __getstate__(self) -> dict[str, Any]:
        return {key: value for key, value in vars(self).items() if key != "session"}

    @cached_property
    def session(self) -> Any:
        import onnxruntime

        options = onnxruntime.SessionOptions()
        options.log_severity_level = _ONLY_FATAL
        options.add_session_config_entry("session.load_model_format", "ONNX")
        options.add_session_config_entry("session.intra_op.allow_spinning", "0")
        options.add_session_config_entry("session.use_env_allocators", "1")
        _limit_memory()
        try:
            # Folding constants would run a part of the graph outside the time limit.
            return onnxruntime.InferenceSession(
                self._content,
                options,
                providers=["CPUExecutionProvider"],
                disabled_optimizers=["ConstantFolding"],
            )
        except Exception as error:
            raise ModelError(f"ONNX Runtime cannot load {self.name}: {error}") from error

    def run(self, feeds: Mapping[str, Any]) -> list[Any]:
        import onnxruntime

        session, options = self.session, onnxruntime.RunOptions()
        options.log_severity_level = _ONLY_FATAL
        timer = threading.Timer(limits.MAX_ONNX_SECONDS, setattr, (options, "terminate", True))
        timer.daemon = True
        timer.start()
        try:
            return list(session.run(None, feeds, options))
        except Exception as error:
            late = f"it took more than {limits.MAX_ONNX_SECONDS:g} seconds on one batch."
            raise ModelError(f"The model failed: {late if options.terminate else error}") from error
        finally:
            timer.cancel()


def _use_builtin_locale(node: Any) -> None:
    """Many Linux systems lack the default, en_US.UTF-8. C.UTF-8 changes letter case alike."""
    import onnx

    given = [each for each in node.attribute if each.name == "locale"]
    if not given:
        node.attribute.append(onnx.helper.make_attribute("locale", "C.UTF-8"))
    elif given[0].s.startswith(b"en_"):
        given[0].s = b"C.UTF-8"


def _is_regressor(graph: Any) -> bool:
    """A classifier also outputs labels. skl2onnx calls a regressor's one output "variable"."""
    operators = [node.op_type for node in graph.node if node.op_type not in _RESHAPING]
    ends_in_regressor = bool(operators) and operators[-1].endswith("Regressor")
    return len(graph.output) == 1 and (ends_in_regressor or graph.output[0].name == "variable")


def _has_raw_svm_scores(graph: Any) -> bool:
    """Whether the outputs are those of an SVMClassifier that has no probabilities."""
    last = next((node for node in reversed(graph.node) if node.op_type not in _RESHAPING), None)
    if last is None or last.op_type != "SVMClassifier":
        return False
    filled = {each.name for each in last.attribute if each.floats}
    return "support_vectors" in filled and "prob_a" not in filled


@cache
def _limit_memory() -> None:
    """A small graph can ask for a huge tensor. All graphs draw on this one bounded pool."""
    import onnxruntime as ort

    processor = ort.OrtMemoryInfo(
        "Cpu", ort.OrtAllocatorType.ORT_ARENA_ALLOCATOR, 0, ort.OrtMemType.DEFAULT
    )
    pool = ort.OrtArenaCfg({"max_mem": limits.MAX_ONNX_BYTES})
    ort.create_and_register_allocator(processor, pool)


def _messages(root: Any) -> Iterator[Any]:
    """Every message inside, since tensors also hide in attributes, functions and subgraphs."""
    pending = [root]
    while pending:
        message = pending.pop()
        yield message
        for field, value in message.ListFields():
            if field.message_type is not None:
                pending += [value] if hasattr(value, "ListFields") else value
