"""A file in a Windows code page is read in its own letters, and a wrong guess fools no model."""

import io

import catboost
import chardet
import lightgbm
import numpy as np
import pandas as pd
import pytest
import xgboost
from sklearn.compose import make_column_transformer
from sklearn.feature_extraction.text import HashingVectorizer, TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder
from sklearn.tree import DecisionTreeClassifier

import explainers as ex
from explainers.core.errors import ExplainError, MismatchError, ModelError
from explainers.core.messages import page_text
from explainers.data.files.options import ReadOptions
from explainers.data.files.reading import read_content
from tests.own_files import load, zipped
from tests.saved_tables import CLEAN


def test_other_alphabets_are_detected_or_can_be_named():
    texts = [f"Это очень хороший фильм, и мне понравилась серия номер {n}" for n in range(9)]
    content = "\n".join(["text", *(f'"{text}"' for text in texts)]).encode("cp1251")
    for options in ({}, {"encoding": "cp1251"}):
        assert list(load(content, **options).test.instances) == texts


@pytest.mark.parametrize(
    "word", ["São", "Genève", "Århus", "Übergröße", "Straße", "5°C", "it’s", "£5"]
)
def test_one_western_accent_is_not_taken_for_another_alphabet(word):
    content = CLEAN.replace("São", "Sao").replace("Oslo", word, 1).encode("cp1252")
    assert word in read_content("a.csv", content, ReadOptions()).columns["city"]


def test_a_file_in_two_encodings_is_never_read_in_silence():
    content = CLEAN.encode() + "Genève,1,1,,,no".encode("cp1252")
    assert "which gives “SÃ£o”" in load(content).notes[0]
    with pytest.raises(ExplainError, match=r"Line 12 .* not valid UTF-8"):
        load(content, encoding="utf-8")


@pytest.mark.parametrize("encoding", ["utf-8", "cp1252"])
@pytest.mark.parametrize("first", ["BMI", "MZ", "ID3"])
def test_a_header_is_not_taken_for_the_signature_of_a_binary_format(first, encoding):
    assert first in load(CLEAN.replace("city", first).encode(encoding)).test.instances


@pytest.mark.parametrize("encoding", ["utf-16-le", "utf-16-be"])
@pytest.mark.parametrize(
    "text",
    [CLEAN, "a,b\n" + "".join(f"{n % 97},{n % 2}\n" for n in range(900))],
    ids=["words", "digits"],
)
def test_utf_16_needs_no_byte_order_mark(text, encoding):
    assert load(text.encode(encoding)).digest == load(text).digest


@pytest.mark.parametrize(
    ("encoding", "towns"),
    [
        ("cp1250", "Łódź Kraków Gdańsk Białystok"),
        ("cp1251", "Москва Казань Самара Пермь"),
        ("cp1252", "Köln München Düsseldorf Gießen"),
        ("cp1252", "Genève Besançon Orléans Nîmes"),
        ("cp1253", "Αθήνα Πάτρα Λάρισα Βόλος"),
        ("cp1254", "İstanbul Muğla Eskişehir Çorum"),
        ("cp1255", "חיפה ירושלים אשדוד נתניה"),
        ("cp1256", "القاهرة الرياض دمشق بغداد"),
        ("cp1257", "Šiauliai Klaipėda Panevėžys Plungė"),
        ("cp932", "東京 大阪 さいたま 横浜"),
        ("cp949", "서울 부산 대구 인천"),
        ("gb18030", "北京 上海 广州 深圳"),
    ],
)
@pytest.mark.parametrize("n_ascii_rows", [0, 3000])
def test_a_windows_file_is_read_in_its_own_alphabet(encoding, towns, n_ascii_rows):
    lines = [f"Oslo,{i % 7},a" for i in range(n_ascii_rows)]
    lines += [f"{towns.split()[i % 4]},{i % 7},{'ab'[i % 5 < 2]}" for i in range(60)]
    dataset = load("\n".join(["city,n,label", *lines]).encode(encoding))
    assert set(dataset.whole.instances["city"]) - {"Oslo"} == set(towns.split())


# With a user's model

SWEDISH = "Borås Göteborg Luleå Lund Umeå Malmö"
POLISH = "Łódź Kraków Gdańsk Radom Białystok Opole"


def towns_file(towns, encoding, *, as_texts=False):
    """The label depends on the town."""
    random = np.random.default_rng(0)
    codes = random.integers(0, 6, 120)
    rows = pd.DataFrame({"town": np.array(towns.split())[codes], "x": random.normal(size=120)})
    if as_texts:
        rows = pd.DataFrame({"text": [f"we left {t} on day {n}" for n, t in enumerate(rows.town)]})
    return rows.assign(label=(codes % 4 == 0) * 1).to_csv(index=False).encode(encoding)


def one_hot(unknown):
    columns = make_column_transformer((OneHotEncoder(handle_unknown=unknown), ["town"]))
    return make_pipeline(columns, LogisticRegression())


def fitted(name, content, encoding):
    """The model, and its own probabilities of class 1."""
    encoding, _, errors = encoding.partition(":")
    rows = pd.read_csv(io.BytesIO(content), encoding=encoding, encoding_errors=errors or "strict")
    labels = rows.pop("label")
    rows = rows.get("text", rows)
    if "GB" in name:
        rows = rows.astype({"town": "category"})
    model = MODELS[name]().fit(rows, labels)
    given = (lambda some: model.predict_proba(some)) if name == "function" else model
    return given, model.predict_proba(rows)[:, 1]


MODELS = {
    "one-hot": lambda: one_hot("ignore"),
    "strict": lambda: one_hot("error"),
    "function": lambda: one_hot("ignore"),
    "LightGBM": lambda: lightgbm.LGBMClassifier(
        n_estimators=9, min_child_samples=3, min_data_per_group=3, cat_smooth=1, verbose=-1
    ),
    "XGBoost": lambda: xgboost.XGBClassifier(n_estimators=9, enable_categorical=True, n_jobs=1),
    "CatBoost": lambda: catboost.CatBoostClassifier(
        9, cat_features=["town"], verbose=0, allow_writing_files=False
    ),
    "words": lambda: make_pipeline(TfidfVectorizer(), LogisticRegression(C=100)),
    "words without accents": lambda: make_pipeline(
        TfidfVectorizer(strip_accents="unicode"), LogisticRegression(C=100)
    ),
    "pieces of words": lambda: make_pipeline(
        TfidfVectorizer(analyzer="char_wb", ngram_range=(2, 3)), LogisticRegression(C=100)
    ),
    "hashed words": lambda: make_pipeline(HashingVectorizer(), LogisticRegression(C=100)),
}


def probabilities(model):
    return model(model.dataset.collection.batch())[np.argsort(model.dataset.rows), 1]


@pytest.fixture
def guessing(monkeypatch):
    """Fix the guess, so that these tests do not depend on which files chardet gets wrong."""
    return lambda name: monkeypatch.setattr(chardet, "detect", lambda *_, **__: {"encoding": name})


@pytest.mark.parametrize("name", MODELS)
@pytest.mark.parametrize(
    ("towns", "saved", "guessed", "learned"),
    [
        (SWEDISH, "cp1252", "cp1250", "cp1252"),
        ("Muğla Çorum Eskişehir Van Niğde Bolu", "cp1254", "cp1252", "cp1254"),
        ("京都 大阪 さいたま 横浜 札幌 神戸", "cp932", "gb18030", "cp932"),
        (POLISH, "cp1250", "cp1250", "cp1252"),
        ("Świdnica Radom Łódź Opole Jaślo Śrem", "cp1250", "cp1250", "latin-1"),
        ("Świdnica Radom Łódź Opole Jaślo Śrem", "iso-8859-2", "cp1250", "iso-8859-2"),
        ("Köln Bonn München Ulm Gießen Trier", "mac-roman", "cp1250", "mac-roman"),
        ("Köln Bonn Lörrach Ulm Gießen Trier", "cp850", "cp1252", "cp850"),
        ("Świdnica Radom Łódź Opole Jaślo Śrem", "utf-8", "utf-8", "latin-1"),
    ],
)
def test_a_model_that_learned_another_reading_names_its_encoding(
    name, towns, saved, guessed, learned, guessing
):
    content = towns_file(towns, saved, as_texts="words" in name)
    model, own = fitted(name, content, learned)
    guessing(guessed)
    # An older XGBoost can only tell that the names are not its own.
    advice = f"probably {learned}" + ("|probably" if name == "XGBoost" else "")
    with pytest.raises(ModelError, match=advice):
        ex.load_model(load(content), model)
    assert probabilities(ex.load_model(load(content, encoding=learned), model)) == pytest.approx(
        own
    )


@pytest.mark.parametrize("name", MODELS)
@pytest.mark.parametrize(
    ("towns", "encoding"), [(SWEDISH, "cp1252"), (POLISH, "cp1250"), (POLISH, "utf-8")]
)
def test_a_right_guess_is_not_doubted(name, towns, encoding, guessing):
    content = towns_file(towns, encoding, as_texts="words" in name)
    model, own = fitted(name, content, encoding)
    guessing(encoding)
    assert probabilities(ex.load_model(load(content), model)) == pytest.approx(own)


@pytest.mark.parametrize("name", ["one-hot", "strict", "CatBoost", "words"])
@pytest.mark.parametrize("learned", ["utf-8:ignore", "utf-8:replace"])
def test_a_model_that_was_trained_past_the_errors_gets_the_same_losses(name, learned, guessing):
    content = towns_file(SWEDISH, "cp1252", as_texts=name == "words")
    model, own = fitted(name, content, learned)
    guessing("cp1252")
    with pytest.raises(ModelError, match=f"probably {learned}"):
        ex.load_model(load(content), model)
    attached = ex.load_model(load(content, encoding=learned), model)
    assert probabilities(attached) == pytest.approx(own)


def test_no_other_handling_of_errors_can_be_named():
    with pytest.raises(ExplainError, match="no text encoding 'utf-8:surrogateescape'"):
        load(CLEAN.encode("cp1252"), encoding="utf-8:surrogateescape")


def test_a_model_with_a_token_for_every_latin_letter_is_not_taken_to_know_misread_emoji():
    texts = [f"day {n} was {chr(0x1F600 + n % 9)}" for n in range(40)]
    data = load("\n".join(["text", *texts]))
    model = ex.load_model(
        data, lambda some: [sum(ord(c) for c in t if c < "Ā") / 9e3 for t in some]
    )
    assert not any("another encoding" in note for note in model.notes)


@pytest.mark.parametrize("measure", [str.isupper, str.isalpha])
def test_a_model_of_the_kinds_of_letters_is_no_evidence(measure, guessing):
    guessing("cp1250")
    data = load(towns_file(POLISH, "cp1250", as_texts=True), label="")
    model = ex.load_model(data, lambda texts: [sum(map(measure, t)) / 40 for t in texts])
    assert not any("another encoding" in note for note in model.notes)


def test_xgboost_is_not_doubted_for_its_answers_to_names_that_it_cannot_look_up(guessing):
    towns = "Oberösterreich Kärnten Wien Tirol Niederösterreich Salzburg"
    model, own = fitted("XGBoost", content := towns_file(towns, "cp1252"), "cp1252")
    guessing("cp1252")
    assert probabilities(ex.load_model(load(content), model)) == pytest.approx(own)


def test_the_doubt_shows_both_spellings_and_can_be_overruled(guessing):
    content = towns_file("Borås A B C Borås D", "cp1252")
    model, _ = fitted("one-hot", content, "cp1252")
    guessing("cp1250")
    with pytest.raises(MismatchError, match=r"knows “Borås”, where we read “Borĺs”"):
        ex.load_model(load(content), model)
    assert "“Borås”" in ex.load_model(load(content), model, accept_mismatch=True).notes[-1]


def test_a_garbled_column_name_is_put_down_to_the_guess(guessing):
    rows = pd.DataFrame({"år": [0.5, 1.5, 0.7, 2.0] * 5, "label": [0, 1] * 10})
    model = LogisticRegression().fit(rows[["år"]], rows["label"])
    guessing("cp1250")
    with pytest.raises(ModelError, match=r"knows “år”, where we read “ĺr”.*probably cp1252"):
        ex.load_model(load(rows.to_csv(index=False).encode("cp1252")), model)


def test_the_texts_of_a_folder_are_checked_too(guessing):
    content = towns_file(SWEDISH, "cp1252", as_texts=True)
    rows = pd.read_csv(io.BytesIO(content), encoding="cp1252")
    files = {f"{row.label}/{row.Index}.txt": row.text.encode("cp1252") for row in rows.itertuples()}
    guessing("cp1250")
    with pytest.raises(MismatchError, match="probably cp1252"):
        ex.load_model(load(zipped(files), "texts.zip"), fitted("words", content, "cp1252")[0])


def test_a_test_file_is_checked_too(guessing, tmp_path):
    (tmp_path / "train.csv").write_bytes(towns_file("A B C D E F", "ascii"))
    (tmp_path / "test.csv").write_bytes(content := towns_file(SWEDISH, "cp1252"))
    guessing("cp1250")
    data = ex.load_dataset(tmp_path / "train.csv", split=tmp_path / "test.csv")
    with pytest.raises(MismatchError, match="probably cp1252"):
        ex.load_model(data, fitted("one-hot", content, "cp1252")[0])


@pytest.mark.parametrize("towns", ["Tromsø Bodø Førde Bærum Røros Oslo", SWEDISH])
def test_a_model_that_drops_accents_is_not_doubted(towns, guessing):
    content = towns_file(towns, "cp1252", as_texts=True)
    rows = pd.read_csv(io.BytesIO(content), encoding="cp1252")
    model = make_pipeline(TfidfVectorizer(strip_accents="ascii"), LogisticRegression())
    own = model.fit(rows["text"], rows["label"]).predict_proba(rows["text"])[:, 1]
    guessing("cp1252")
    assert probabilities(ex.load_model(load(content), model)) == pytest.approx(own)


def test_a_category_that_matters_only_in_some_rows_is_checked_there(guessing):
    towns = np.array(["Århus", "Odense", "Vejle"])[np.arange(300) % 3]
    rows = pd.DataFrame({"town": towns, "x": np.arange(300) + 0.5})
    rows["label"] = ((rows.town == "Århus") & (rows.x > 200)) * 1
    content = rows.to_csv(index=False).encode("cp1252")
    columns = make_column_transformer(
        (OneHotEncoder(handle_unknown="ignore"), ["town"]), remainder="passthrough"
    )
    model = make_pipeline(columns, DecisionTreeClassifier()).fit(rows[["town", "x"]], rows.label)
    guessing("cp1250")
    with pytest.raises(MismatchError, match="knows “Århus”, where we read “Ĺrhus”"):
        ex.load_model(load(content), model)


def test_the_names_of_the_classes_show_the_encoding(guessing):
    rows = pd.DataFrame({"x": np.arange(60) + 0.5, "label": ["dobry"] * 30 + ["zły"] * 30})
    content = rows.to_csv(index=False).encode("cp1250")
    guessing("cp1252")
    with pytest.raises(MismatchError, match=r"knows “zły”, where we read “z³y”.*probably cp1250"):
        ex.load_model(load(content), LogisticRegression().fit(rows[["x"]], rows["label"]))


def test_the_note_quotes_a_word_for_each_doubtful_letter(guessing):
    guessing("cp1250")
    note = load(towns_file("Malmö Göteborg Luleå Lund Umeå Visby", "cp1252")).notes[0]
    assert note.count("ö") == note.count("ĺ") == 1
    assert "under “How to read it”" in page_text(note)
