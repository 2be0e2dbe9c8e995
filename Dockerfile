# NOT RUN: this file has never been built, for want of a Docker engine. Its commands were run by hand, outside one.
FROM python:3.11-slim AS build
WORKDIR /source
COPY pyproject.toml README.md LICENSE ./
COPY examples examples
COPY src src
RUN python -m venv /opt/hardwon && /opt/hardwon/bin/pip install --no-cache-dir ".[server,postgres,openai,anthropic,google]"

FROM python:3.11-slim
RUN useradd --uid 10001 --create-home hardwon && install -d -o hardwon /data
COPY --from=build /opt/hardwon /opt/hardwon
ENV PATH=/opt/hardwon/bin:$PATH HARDWON_DB=/data/hardwon.db PYTHONUNBUFFERED=1
USER 10001
WORKDIR /data
# Download the local models now, so that a container starts with no network. The second rule needs the relation model.
RUN python -c "from hardwon import Hardwon; a = Hardwon(':memory:').agent(); a.teach('Be brief'); a.teach('Be thorough')"
VOLUME /data
EXPOSE 3000
HEALTHCHECK --interval=15s --timeout=5s --start-period=60s \
    CMD ["python", "-c", "import http.client as h; c = h.HTTPConnection('127.0.0.1', 3000); c.request('GET', '/health'); exit(c.getresponse().status != 200)"]
ENTRYPOINT ["hardwon"]
CMD ["serve", "--host", "0.0.0.0"]
