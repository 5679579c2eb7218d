FROM python:3.12-slim
ARG VERSION
RUN pip install "my-agent==$VERSION"
