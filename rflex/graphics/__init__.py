"""What the plots share: colours, cosmetic arguments, panels, bands and rugs."""
