# English to Turkish: SETimes news, from OPUS.
corpus: setimes
