# Grading on Windows, on macOS, or on a Linux that has neither Landlock nor root for you.
# docs/systems.md has the command.
FROM debian:12-slim
RUN apt-get update \
    && apt-get install -y --no-install-recommends ca-certificates libseccomp2 python3-venv \
    && rm -rf /var/lib/apt/lists/*

# Whatever else the course's notebooks import, such as "statsmodels==0.14.5 nltk".
ARG LIBRARIES=""
COPY LICENSE README.md pyproject.toml requirements.txt /usr/src/heldout/
COPY src /usr/src/heldout/src
RUN python3 -m venv /opt/heldout && cd /usr/src/heldout \
    && /opt/heldout/bin/pip install --no-cache-dir --constraint requirements.txt ".[course]" $LIBRARIES

# Without Landlock a worker is another user, who must not reach the course or a shared folder.
RUN mkdir -m 700 /private && chmod o-w /tmp /var/tmp /run/lock
WORKDIR /private/course
ENTRYPOINT ["sh", "-c", "chmod -f o-w /dev/shm /dev/mqueue; exec /opt/heldout/bin/heldout \"$@\"", "heldout"]
