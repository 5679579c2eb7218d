"""Makes one request, with the key from AZURE_OPENAI_API_KEY."""

from openai import AzureOpenAI

AzureOpenAI(azure_endpoint="https://azure.test", api_version="2024-10-21").models.list()
