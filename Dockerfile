ARG GO_IMAGE=golang:1.26
FROM $GO_IMAGE AS build
WORKDIR /src
COPY go.mod go.sum ./
RUN go mod download
COPY . .
RUN CGO_ENABLED=0 go build -trimpath -ldflags='-s -w' -o /image/usr/bin/muster ./cmd/muster && mkdir /state

FROM scratch
COPY --from=build /image/ /
COPY --from=build /etc/ssl/certs/ca-certificates.crt /etc/ssl/certs/
# Only `muster agent` writes files.
COPY --from=build --chown=65532:65532 /state /var/lib/muster
WORKDIR /var/lib/muster
USER 65532:65532
EXPOSE 8080
ENTRYPOINT ["/usr/bin/muster"]
CMD ["serve"]
