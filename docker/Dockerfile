# `wheelforge image` builds this. Its context has the running wheelforge, and pinned packages of Python
# and of wheelforge's dependencies. Compilers are not in the image: they live in the cache.
ARG BASE_IMAGE

FROM ${BASE_IMAGE} AS base
RUN apt-get update \
 && DEBIAN_FRONTEND=noninteractive apt-get install -y --no-install-recommends ca-certificates git unzip zstd \
 && rm -rf /var/lib/apt/lists/*

FROM base AS python
COPY packages /packages
WORKDIR /opt/wheelforge
RUN for file in /packages/*.conda; do unzip -p "$file" 'pkg-*' | tar --zstd -x || exit; done \
 && for file in /packages/*.whl; do unzip -q "$file" -d lib/python3.15/site-packages || exit; done \
 && bin/python3 -m compileall -q -j0 lib/python3.15/site-packages \
 && chmod -R a+rX .

FROM base
COPY --from=python /opt/wheelforge /opt/wheelforge
COPY wheelforge /opt/wheelforge/lib/python3.15/site-packages/wheelforge
RUN /opt/wheelforge/bin/python3 -m compileall -q /opt/wheelforge/lib/python3.15/site-packages/wheelforge \
 && printf '#!/bin/sh\nexec /opt/wheelforge/bin/python3 -I -m wheelforge "$@"\n' > /usr/local/bin/wheelforge \
 && chmod a+x /usr/local/bin/wheelforge \
 && mkdir -m 1777 /cache /work
ENV WHEELFORGE_CACHE=/cache WHEELFORGE_RUNNER=local
WORKDIR /work
ENTRYPOINT ["wheelforge"]
