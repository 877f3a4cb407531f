# Three images: the targets `edge`, `server` and `gpu`. scripts/images builds them all.
FROM python:3.11-slim-bookworm AS base
ENV PIP_NO_CACHE_DIR=1 PIP_ROOT_USER_ACTION=ignore PIP_DISABLE_PIP_VERSION_CHECK=1
ENV HOME=/tmp HUNTAWAY_HOME=/var/lib/huntaway HUNTAWAY_CACHE=/var/cache/huntaway HF_HOME=/var/cache/huntaway/hub
RUN apt-get update && apt-get install --yes --no-install-recommends tini && rm -r /var/lib/apt/lists/*
RUN useradd --uid 10001 --user-group --home-dir /tmp huntaway \
    && install -d -o huntaway -g huntaway /var/lib/huntaway /var/cache/huntaway
# As process 1, Python would ignore SIGTERM until it had set a handler.
ENTRYPOINT ["tini", "--", "huntaway"]

FROM --platform=$BUILDPLATFORM python:3.11-slim-bookworm AS wheel
COPY . /source
RUN pip wheel --no-deps --wheel-dir /wheel /source

# The libraries come before the code, so that a change to the code leaves their layers as they are.
FROM base AS edge-libraries
RUN --mount=source=pyproject.toml,target=/pyproject.toml --mount=source=constraints.txt,target=/constraints.txt \
    python -c "import tomllib; print(*tomllib.load(open('/pyproject.toml', 'rb'))['project']['dependencies'], sep='\n')" \
    | pip install --only-binary :all: --constraint /constraints.txt --requirement /dev/stdin

FROM edge-libraries AS server-libraries
RUN --mount=source=pyproject.toml,target=/pyproject.toml --mount=source=constraints.txt,target=/constraints.txt \
    python -c "import tomllib; print(*tomllib.load(open('/pyproject.toml', 'rb'))['project']['optional-dependencies']['server'], sep='\n')" \
    | pip install --only-binary :all: --constraint /constraints.txt --requirement /dev/stdin

# CUDA comes as wheels. The node's NVIDIA runtime adds the driver.
FROM server-libraries AS gpu-libraries
RUN --mount=source=constraints.txt,target=/constraints.txt \
    pip install --only-binary :all: --constraint /constraints.txt 'tensorflow[and-cuda]' \
    && ls -d /usr/local/lib/python3.11/site-packages/nvidia/*/lib >/etc/ld.so.conf.d/nvidia-wheels.conf && ldconfig

FROM edge-libraries AS edge
RUN --mount=from=wheel,source=/wheel,target=/wheel pip install --no-deps /wheel/*.whl
USER 10001:10001

FROM server-libraries AS server
RUN --mount=from=wheel,source=/wheel,target=/wheel pip install --no-deps /wheel/*.whl
USER 10001:10001
# Download the default models and convert the backbones, so that a pod starts at once, and with no network.
RUN python -c "from huntaway_trainer.networks import backbones; backbones.prepare([])"
RUN python -c "from huntaway_trainer.networks import backbones; backbones.weights_of('facebook/detr-resnet-50')"

FROM gpu-libraries AS gpu
ENV NVIDIA_DRIVER_CAPABILITIES=compute,utility LD_LIBRARY_PATH=/usr/local/nvidia/lib64
RUN --mount=from=wheel,source=/wheel,target=/wheel pip install --no-deps /wheel/*.whl
COPY --from=server --chown=10001:10001 /var/cache/huntaway /var/cache/huntaway
USER 10001:10001
