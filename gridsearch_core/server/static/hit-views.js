// The tabs of the hit dialog, which any part of the page can add to.

const views = [];

/**
 * A view is {label, fits(hit), first, zooms, show(hit, {example, box, closeUp, follow, signal})}. `show` returns the
 * figure's children, and `signal` aborts when they go. A view that is `first` is listed first, and so is the default.
 * One that `zooms` is not drawn anew when its hit's box is corrected: it hears of that through `follow(listener)`.
 */
export const addHitView = (view) => (view.first ? views.unshift(view) : views.push(view));

export const viewsOf = (hit) => views.filter((view) => !view.fits || view.fits(hit));

/** The label of the view in which the user draws. */
export const CORRECTING = "Correct the box";
