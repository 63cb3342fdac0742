FROM golang:1.26 AS build
WORKDIR /src
COPY go.mod go.sum ./
RUN go mod download
COPY . .
RUN CGO_ENABLED=0 go build -trimpath -ldflags=-s -o /weir . && mkdir /state

FROM scratch
COPY --from=build /etc/ssl/certs/ca-certificates.crt /etc/ssl/certs/
COPY --from=build /weir /usr/bin/weir
# A new volume takes its owner from this folder.
COPY --from=build --chown=65532:65532 /state /var/lib/weir
USER 65532:65532
WORKDIR /etc/weir
# Probes come from outside the container, so HTTP listens on all its interfaces.
ENV WEIR_STATE_DIR=/var/lib/weir WEIR_HTTP_LISTEN=0.0.0.0:9347
VOLUME /var/lib/weir
EXPOSE 9347
ENTRYPOINT ["/usr/bin/weir"]
CMD ["run"]
