import pytest

from contexa._text import topics, words


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("maxRetryBudget max_retry", "max retry budget max retry"),
        ("Café—déjà co\xadoperate", "cafe deja cooperate"),
        ("हिन्दी में खोज", "हिन्दी में खोज"),
        ("தமிழ் மொழி", "தமிழ் மொழி"),
        ("كَتَبَ שָׁלוֹם", "كتب שלום"),
        ("получитьДанные", "получить данные"),
        ("修复login超时，人々", "修复 login 超时 人々"),
        ("サーバーが", "サー ーバ バー ーが"),
        ("ที่นี่", "ที่นี่"),
    ],
)
def test_words_end_where_their_script_ends_them(text, expected):
    assert words.in_pieces(words.split(text), 2) == expected.split()


def test_recall_takes_the_forms_of_a_word_for_one():
    assert topics.count("Please fix the retries, and retry my notes") == {"retri": 2, "note": 1}


@pytest.mark.parametrize(
    ("query", "expected"), [("C++", "C++17"), ('"C++"', "C++17"), ("c#", "C#"), ("404", "HTTP404Error")]
)
def test_names_with_signs_and_numbers_are_found(files, query, expected):
    for name in "C++17", "C#", "C", "HTTP404Error", "ab404fe":
        files.log_ota(f"It is about {name}.", "", "read")
    assert [hit.snippet for hit in files.search(query)] == [f"read It is about {expected}."]
