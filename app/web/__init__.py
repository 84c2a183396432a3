"""The chat page and the OpenAI API, over one `Assistant`."""
