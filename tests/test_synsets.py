import os

import pandas as pd

from drm_core.nlp.syntax.dependency.synsets import look_up_synsets

TREES = pd.DataFrame({"tag": ["NOUN", "VERB"], "lemma": ["Dog", "run"], "synset": ["", "SID-9-V"]})


def test_without_index_files_a_token_gets_its_own_synset_or_its_tag():
    assert look_up_synsets(TREES, {}).tolist() == ["NOUN", "SID-9-V"]


def test_an_edited_index_file_is_read_again(tmp_path):
    path = tmp_path / "index.noun"
    for offset in (1, 2):
        path.write_text(f"dog n 1 0 1 0 {offset}\n")
        os.utime(path, (offset, offset))
        assert look_up_synsets(TREES, {"noun": path})[0] == f"SID-{offset}-N"
