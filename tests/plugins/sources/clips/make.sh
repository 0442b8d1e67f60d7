#!/bin/sh
# Makes the clips in this folder, which need encoders that OpenCV lacks. Run it here, with FFmpeg 5.1 or later.
set -e
encode() { ffmpeg -v error -y -f lavfi -i "$@"; }
H264="-c:v libx264 -bsf:v filter_units=remove_types=6"
HEVC="-c:v libx265 -x265-params log-level=0:info=0"

# A second at 64 x 48, then a second at 96 x 128 with stripes that are two pixels wide.
SMALL="color=gray:s=64x48:r=10:d=1"
LARGE="nullsrc=s=96x128:r=10:d=1,geq=lum=40+160*gte(mod(X\,4)\,2):cb=128:cr=128"
join() {
    printf 'file 1.%s\nfile 2.%s\n' "$1" "$1" > list
    ffmpeg -v error -y -f concat -i list -c copy "$2"
}
encode "$SMALL" $H264 1.ts; encode "$LARGE" $H264 2.ts
join ts resized.ts; join ts resized.mp4
encode "$SMALL" -c:v libvpx 1.webm; encode "$LARGE" -c:v libvpx 2.webm
join webm resized.webm
rm list 1.* 2.*

# Every level from black at the left to the peak at the right.
RAMP="nullsrc=s=256x64:r=10:d=0.3,format=yuv420p10le,geq=lum=64+X*876/255:cb=512:cr=512"
WIDE="-color_primaries bt2020 -colorspace bt2020nc -color_trc"
encode "$RAMP" $HEVC $WIDE arib-std-b67 hlg.mp4
encode "$RAMP" $HEVC:atc-sei=18 $WIDE bt2020-10 hlg.ts
encode "$RAMP" -c:v libvpx-vp9 $WIDE arib-std-b67 hlg.webm
encode "$RAMP" -frames:v 1 -c:v ffv1 $WIDE arib-std-b67 hlg-ffv1.mkv
encode "$RAMP,setparams=color_primaries=bt2020:color_trc=arib-std-b67:colorspace=bt2020nc" -frames:v 1 -c:v prores_ks hlg.mov
encode "$RAMP" -c:v libaom-av1 $WIDE arib-std-b67 hlg-av1.mkv
encode "$RAMP" $HEVC":master-display=G(13250,34500)B(7500,3000)R(34000,16000)WP(15635,16450)L(10000000,1)" $WIDE smpte2084 pq.mkv

# Twenty ever brighter frames, of which an edit list shows the last thirteen.
encode "nullsrc=s=64x64:r=10:d=2,format=yuv420p10le,geq=lum=64+40*N:cb=512:cr=512" $HEVC $WIDE arib-std-b67 steps.mp4
ffmpeg -v error -y -ss 0.7 -i steps.mp4 -c copy trimmed.mov

encode "color=red:s=64x64:r=10:d=0.3" $H264 -flags +ildct+ilme interlaced.mp4
