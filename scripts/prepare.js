// npm runs this before it packs or links the package, as when it installs from a git URL.
import './setup.js';
import { existsSync, mkdirSync, realpathSync, unlinkSync } from 'node:fs';
import { join } from 'node:path';

// To build from a git URL, npm runs "npm install" in a temporary clone. Under --global that links the clone into the
// place where the package is about to be unpacked, and the link breaks when the clone goes. So a directory is put back.
// package.json bundles a dependency because npm then unpacks this package first, and loses no other to the link.
const { _PACOTE_NO_PREPARE_: isGitBuild, npm_config_global_prefix: prefix, npm_package_name: name } = process.env;
if (isGitBuild) {
  const place = join(prefix, process.platform === 'win32' ? '' : 'lib', 'node_modules', name);
  if (existsSync(place) && realpathSync(place) === realpathSync('.')) {
    unlinkSync(place);
    mkdirSync(place);
  }
}
