# English to Farsi: TEP's film subtitles, from OPUS. The paper used TEP++.
corpus: tep
