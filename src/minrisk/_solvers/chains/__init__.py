"""A chain of models: each answers when its confidence reaches its cut, or else passes the row on."""
