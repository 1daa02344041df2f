FROM node:22-slim AS build
WORKDIR /app
COPY package.json package-lock.json ./
RUN npm ci --ignore-scripts
COPY tsconfig.json ./
COPY src src
RUN npm run build && npm prune --omit=dev --ignore-scripts

FROM node:22-slim
ENV NODE_ENV=production
WORKDIR /app
COPY --from=build /app/node_modules node_modules
COPY --from=build /app/dist dist
COPY package.json LICENSE ./
COPY etc etc
USER node
# Without authentication the server listens on loopback only, so share the host's network or a pod's:
#   docker run --network host -e ES_URL=http://localhost:9200 elastigres
# With it, publish the port:
#   docker run -p 5432:5432 -e ES_URL=https://es:9200 elastigres serve --host 0.0.0.0 --auth cluster
EXPOSE 5432
ENTRYPOINT ["node", "dist/cli/main.js"]
CMD ["serve"]
