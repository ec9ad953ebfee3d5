"""Small files as users would bring them, made on the spot."""

import io
import zipfile

import numpy as np
import pandas as pd
from PIL import Image

from explainers.data.files.assembly import assemble
from explainers.data.files.options import ReadOptions
from explainers.data.files.reading import read_content
from explainers.data.files.roles import assign_roles


def roles_of(content, name="file.csv", **options):
    content = content.encode() if isinstance(content, str) else content
    return assign_roles(read_content(name, content, ReadOptions(**options)), ReadOptions(**options))


def load(content, name="file.csv", **options):
    return assemble(roles_of(content, name, **options))


def in_file_order(dataset):
    table = dataset.whole.instances.assign(label=dataset.whole.labels)
    return table.iloc[np.argsort(dataset.rows)].reset_index(drop=True)


def loans(n=200):
    """A loan is approved exactly when the income is over 3000 and the city is not Oslo."""
    random = np.random.default_rng(0)
    table = pd.DataFrame(
        {
            "customer id": np.arange(1, n + 1),
            "age": random.integers(18, 80, n),
            "income": random.uniform(500, 9000, n).round(2),
            "city": random.choice(["Nice", "Oslo", "São Paulo"], n),
        }
    )
    is_approved = (table["income"] > 3000) & (table["city"] != "Oslo")
    return table.assign(decision=np.where(is_approved, "approved", "refused"))


def applications(n=200):
    """Loans under numeric ids. Every twentieth has no decision yet."""
    random = np.random.default_rng(0)
    table = pd.DataFrame(
        {
            "Customer Number": 402_118_000_000 + 37 * random.permutation(5 * n)[:n],
            "income": random.uniform(1, 9, n).round(3),
            "debt": random.uniform(0, 4, n).round(3),
            "city": random.choice(["Nice", "Oslo", "Lyon"], n),
        }
    )
    is_approved = table.income - table.debt + random.normal(size=n) > 3
    decisions = pd.Series(np.where(is_approved, "approved", "refused"))
    return table.assign(decision=decisions.mask(table.index % 20 == 19))


def churn(n=240):
    """Customers leave if they are new and pay much, or if they have called often."""
    random = np.random.default_rng(0)
    table = pd.DataFrame(
        {
            "Customer ID": [f"C-{10_000 + i}" for i in range(n)],
            "Joined": pd.Timestamp("2019-01-01") + pd.to_timedelta(random.integers(0, 900, n), "D"),
            "Plan": random.choice(["Basic", "Plus", "Family"], n),
            "Tenure": random.integers(1, 60, n),
            "Monthly fee": random.uniform(20, 120, n).round(2),
            "Calls": random.integers(0, 8, n),
        }
    )
    leaves = ((table.Tenure < 25) & (table["Monthly fee"] > 55)) | (table.Calls > 5)
    return table.assign(Status=np.where(leaves, "Left", "Stayed"))


def reviews(n=120):
    """The word "superb" makes a review positive."""
    random = np.random.default_rng(0)
    fillers = "the film plot cast was is and with long short old new".split()
    keywords = ["superb", "awful"] * (n // 2)
    texts = [" ".join([*random.choice(fillers, 6), keyword]) for keyword in keywords]
    return pd.DataFrame({"review": texts, "sentiment": ["positive", "negative"] * (n // 2)})


def swatches(n=12):
    """Noisy red and blue images, by their paths."""
    random, files = np.random.default_rng(0), {}
    for name, colour in {"red": (200, 30, 30), "blue": (30, 30, 200)}.items():
        for number in range(n):
            pixels = (colour + random.integers(-25, 25, (48, 48, 3))).astype(np.uint8)
            Image.fromarray(pixels).save(file := io.BytesIO(), "png")
            files[f"{name}/{number}.png"] = file.getvalue()
    return files


def zipped(files):
    with zipfile.ZipFile(file := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    return file.getvalue()
