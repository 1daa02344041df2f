FROM node:22-slim AS build
WORKDIR /app
COPY package.json package-lock.json ./
RUN npm ci --ignore-scripts
COPY tsconfig.json ./
COPY src src
RUN npm run build && npm prune --omit=dev --ignore-scripts && rm dist/.tsbuildinfo

FROM node:22-slim
ENV NODE_ENV=production
# Kerberos, for HDFS, uses the system's GSSAPI library.
RUN apt-get update && apt-get install --yes --no-install-recommends libgssapi-krb5-2 && rm -rf /var/lib/apt/lists/*
WORKDIR /app
COPY --from=build /app/node_modules node_modules
COPY --from=build /app/dist dist
COPY package.json LICENSE ./
# By number, so that Kubernetes can tell that it is not root. It is the base image's user "node".
USER 1000:1000
# The engines' template database would otherwise be made at each container's first start.
RUN node --input-type=module -e "await (await import('./dist/engine/template.js')).ensureTemplate('/tmp')"
# The image holds no configuration, and so no secret: mount yours at /app/etc. See docs/operation.md.
EXPOSE 5432
ENTRYPOINT ["node", "dist/cli/main.js"]
CMD ["serve"]
