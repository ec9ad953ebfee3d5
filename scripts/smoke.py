"""A minute's use of the product with none of the tools for testing, as `make lowest` needs."""

import os
import subprocess
import tempfile
import urllib.request
from pathlib import Path

from explainers.core.command import MODULE_COMMAND
from scripts.server import running_app

_ROWS = (f"C-{i},{i % 37},2024-01-{i % 28 + 1:02},{'ab'[i % 2]},{i % 37 > 20}" for i in range(200))
_COMMANDS = (
    "explain --dataset rotten-tomatoes --stem --html text.html --figures figures",
    "explain --dataset rotten-tomatoes --units sentences",
    "explain --dataset shapes --method lime",
    "explain --data own.csv --model boosting --id C-7 --method shap --method counterfactual",
    "batch --dataset wine --limit 2 --jobs 2 --out batch.parquet",
    "study new study.toml",
)


def main() -> None:
    from streamlit.testing.v1 import AppTest

    with tempfile.TemporaryDirectory() as folder:
        os.environ["SIDELIGHT_HOME"] = folder
        Path(folder, "own.csv").write_text("\n".join(["id,age,joined,plan,label", *_ROWS]))
        for line in _COMMANDS:
            subprocess.run(
                [*MODULE_COMMAND, *line.split()], cwd=folder, check=True, stdout=subprocess.DEVNULL
            )
        # The Studies page links to another, which needs the navigation, so it is left out.
        for name in ("compare", "theory", "benchmark", "your_data", "lessons"):
            page = Path(__file__).parents[1] / "pages" / f"{name}.py"
            if failures := AppTest.from_file(str(page), default_timeout=120).run().exception:
                raise RuntimeError(f"{page.name}: {failures[0].message}")
        with running_app() as address:
            urllib.request.urlopen(address).close()
    print("The commands ran, and the pages were drawn.")


if __name__ == "__main__":
    main()
