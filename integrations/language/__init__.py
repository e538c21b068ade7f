"""Translation and transcription, by a language model."""
