# Builds a reproduction's environment, and runs its script. `repro export` sets the two images.
ARG BUILD_IMAGE=debian:bookworm-slim
ARG BASE_IMAGE=debian:bookworm-slim

FROM ${BUILD_IMAGE} AS build
RUN apt-get update \
 && apt-get install -y --no-install-recommends ca-certificates python3-venv
WORKDIR /reproduction
COPY . .
RUN export SSL_CERT_FILE=/etc/ssl/certs/ca-certificates.crt PIP_NO_CACHE_DIR=1 UV_NO_CACHE=1 \
 && if [ -f ca.pem ]; then SSL_CERT_FILE=$PWD/ca.pem; fi \
 && python3 -m venv /tools \
 && /tools/bin/pip install --cert "$SSL_CERT_FILE" 'py-rattler==0.30.*' 'uv==0.14.*' \
 && PIP_CERT=$SSL_CERT_FILE /tools/bin/python build_environment.py \
 && rm -rf /tools

FROM ${BASE_IMAGE}
COPY --from=build --chown=65534:65534 /reproduction /reproduction
USER 65534:65534
ENV HOME=/tmp
ENTRYPOINT ["sh", "/reproduction/run.sh"]
