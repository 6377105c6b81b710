# Records R's colours: Rscript tests/graphics/record_colors.R > tests/graphics/colors.txt
hex <- function(x) rgb(t(col2rgb(x)), maxColorValue = 255)
cat("names", colors(), "\n")
cat("values", hex(colors()), "\n")
cat("palette", hex(1:10), "\n")
ramps <- list(heat = heat.colors, topo = topo.colors, terrain = terrain.colors, cm = cm.colors, gray = gray.colors, rainbow = rainbow)
for (name in names(ramps)) for (n in c(1, 2, 5, 12, 50)) cat(paste0(name, "/", n), ramps[[name]](n), "\n")
