#!/usr/bin/env bash
# Unpack the open fonts that the shipped recipes draw with: Debian's, and Google Fonts as Fontsource packs them.
# Needs curl and apt's package lists (`apt-get update`) but not root, and leaves the system's own fonts alone.
# usage: scripts/install-fonts.sh [FOLDER]
set -euo pipefail

target=$(realpath -m "${1:-$HOME/.cache/wildread/fonts}")
google=$(cat "$(dirname "$0")/google-fonts.txt")
latin=(
  adf-accanthis adf-baskervald adf-berenis adf-gillius adf-ikarius adf-irianis adf-libris
  adf-mekanus adf-oldania adf-romande adf-switzera adf-tribun adf-universalis adf-verana agave
  allerta anonymous-pro apropal arapey averia-sans-gwf averia-serif-gwf b612 bajaderka bebas-neue
  beteckna blankenburg breip bwht cabinsketch cantarell cherrybomb clear-sans comfortaa comic-neue
  compagnon courier-prime croscore dancingscript dejavu-core dejavu-extra dkg-handwriting dosis
  dotgothic16 dustin engadget eurofurence fantasque-sans fanwood femkeklaver freefont-ttf
  gemunu-libre georgewilliams gnutypewriter hack havana hermit humor-sans isabella jetbrains-mono
  junction jura karla kaushanscript klaudia-berenika kristi league-mono league-spartan
  leckerli-one lemonada levien-museum levien-typoscript lindenhill lobster manrope
  millimetre monofur mononoki national-park ocr-a ocr-b okolaks opendin opendyslexic osifont
  oxygen play prociono quicksand radisnoir rampart reggae roadgeek roboto-slab rocknroll
  routed-gothic rufscript sil-andika sora staypuft summersby texgyre tiresias tomsontalks tuffy
  urw-base35 yanone-kaffeesatz yrsa-rasa yusei-magic
)
other_scripts=(noto-core droid-fallback hosny-amiri lohit-deva lohit-taml nanum tlwg-garuda-ttf)

downloads=$(mktemp -d)
trap 'rm -rf "$downloads"' EXIT
cd "$downloads"
latin+=(3270 cmu firacode gfs-artemisia gfs-didot gfs-neohellenic inconsolata liberation2 lmodern noto-mono oldstandard sil-charis sil-gentiumplus)
latin+=(cabin cardo crosextra-caladea crosextra-carlito ebgaramond go inter lato linuxlibertine lobstertwo open-sans paratype quattrocento roboto-unhinted vollkorn)
apt-get download -qq texlive-fonts-extra "${latin[@]/#/fonts-}" "${other_scripts[@]/#/fonts-}"

for archive in *.deb; do
  folder="$target/${archive%%_*}"
  mkdir -p "$folder"
  dpkg-deb --fsys-tarfile "$archive" | tar -x -C "$folder" --wildcards '*.[ot]t[fc]' ||
    echo "no fonts in $archive" >&2
done

# Debian's fonts are mostly for books. These add the display faces and scripts that signs use.
mkdir -p "$target/google"
for package in $google; do
  echo "url = https://registry.npmjs.org/@fontsource/${package%-*}/-/$package.tgz"
done | curl --remote-name-all --parallel --parallel-max 8 --retry 3 --fail --location --no-progress-meter --config -
for archive in *.tgz; do
  tar -xzf "$archive" -C "$target/google" --strip-components 2 --wildcards '*-latin-[3479]00-normal.woff'
done

find "$target" -type l -delete
# These put other shapes at some letters' code points, which a look at each font can't catch.
for family in aboensis asapsym countriesofeurope drm fonts-churchslavonic logix missaali mnsymbol; do
  find "$target" -type d -name "$family" -prune -exec rm -r {} +
done
echo "$(find "$target" -type f | wc -l) fonts in $target"
