# One image for the scheduler, the workers and the command. From the top of the repository:
#   docker build --file deploy/Dockerfile --tag localhost/bigexpr:dev .
FROM python:3.14-slim AS build
WORKDIR /source
COPY pyproject.toml requirements.lock README.md LICENSE ./
COPY bigexpr bigexpr
RUN python -m venv /opt/bigexpr \
    && /opt/bigexpr/bin/pip install --no-cache-dir --constraint requirements.lock '.[all]'

FROM python:3.14-slim
COPY --from=build /opt/bigexpr /opt/bigexpr
RUN useradd --uid 1000 --home-dir /tmp --no-create-home bigexpr
# Compiled kernels are cached under HOME, as this user may not write to the installation.
ENV PATH=/opt/bigexpr/bin:$PATH HOME=/tmp
USER 1000
WORKDIR /tmp
CMD ["bigexpr", "--help"]
