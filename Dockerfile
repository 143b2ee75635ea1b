FROM python:3.12-slim AS build
RUN python -m venv /opt/labelsure
ENV PATH=/opt/labelsure/bin:$PATH
WORKDIR /source
# The dependencies have a layer of their own, since they are gigabytes and seldom change.
COPY pyproject.toml .
RUN python -c "import tomllib; print(*tomllib.load(open('pyproject.toml', 'rb'))['project']['dependencies'], sep='\n')" > needs.txt \
    && pip install --no-cache-dir -r needs.txt
COPY . .
RUN pip install --no-cache-dir --no-deps --prefix /opt/product .

FROM python:3.12-slim
RUN useradd --create-home --uid 10001 labelsure \
    && install -d -o labelsure -m 700 /data /cache
COPY --from=build /opt/labelsure /opt/labelsure
COPY --from=build /opt/product /opt/labelsure
ENV PATH=/opt/labelsure/bin:$PATH \
    PYTHONUNBUFFERED=1 \
    LABELSURE_DATA_DIR=/data \
    LABELSURE_CACHE_DIR=/cache/labelsure \
    HF_HOME=/cache/huggingface
USER labelsure
WORKDIR /home/labelsure
EXPOSE 8000
CMD ["labelsure", "serve", "--host", "0.0.0.0"]
