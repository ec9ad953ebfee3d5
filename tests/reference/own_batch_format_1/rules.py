def visits(rows):
    return ["high" if dose > 5 else "low" for dose in rows["dose"]]


def notes(texts):
    return ["positive" if "superb" in text else "negative" for text in texts]
