// Which object each dropped file belongs to. The rules are those that the service applies inside a ZIP.

const LITTER = /^(\..*|__macosx|thumbs\.db|desktop\.ini|ehthumbs\.db|@eadir|lost\+found|\$recycle\.bin)$/i;
const PICTURE = /\.(jpe?g|jfif|mpo|png|bmp|tiff?|webp|gif|hei[cf]|p[bgnp]m)$/i;

export const isLitter = (path) => path.some((part) => LITTER.test(part));

/**
 * Give each path the name of its label folder, or null if it is in none. Folders that only wrap the
 * label folders are looked through. Gives null altogether if two levels could be the labels.
 */
export function folderLabels(paths) {
  for (let depth = 0; ; depth++) {
    const inside = paths.filter((path) => path.length > depth + 1);
    const direct = inside.some((path) => path.length === depth + 2 && PICTURE.test(path.at(-1)));
    const deeper = inside.filter((path) => path.length > depth + 2);
    const names = (some, level) => new Set(some.map((path) => path[level])).size;
    if (names(inside, depth) === 1 && names(deeper, depth + 1) >= (direct ? 2 : 1)) continue;
    if (deeper.length && deeper.length === inside.length) return null;
    return paths.map((path) => (path.length > depth + 1 ? path[depth] : null));
  }
}
